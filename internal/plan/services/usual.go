package services

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/spec"
)

// usualPorts holds the port of each well-known server, by the name of its image. It tells
// where a service that names no port would listen, without pulling its image.
var usualPorts = map[string]int{
	"postgres": 5432, "postgresql": 5432, "postgis": 5432, "pgvector": 5432, "timescaledb": 5432,
	"mysql": 3306, "mysql-server": 3306, "mariadb": 3306, "percona-server": 3306,
	"redis": 6379, "redis-stack": 6379, "redis-stack-server": 6379, "valkey": 6379,
	"mongo": 27017, "mongodb": 27017, "memcached": 11211, "rabbitmq": 5672, "nats": 4222, "kafka": 9092,
	"elasticsearch": 9200, "opensearch": 9200, "cassandra": 9042, "cockroach": 26257,
}

// otherServers are the well-known images that have no one port of their own.
var otherServers = strings.Fields(`azurite clickhouse-server couchdb dynamodb-local etcd fake-gcs-server influxdb
	keycloak localstack mailcatcher maildev mailhog mailpit meilisearch minio mockserver neo4j qdrant redpanda typesense
	wiremock`)

// isWellKnown reports whether an image is someone else's server, and so no release of the project's own.
func isWellKnown(image string) bool {
	return usualPort(image) != 0 || slices.Contains(otherServers, baseName(image))
}

// MayBeOwn reports whether a service could be a release of the project's own server, which the tests may start.
// Such a service is never started from memory, since it could answer before the working tree's server does.
func MayBeOwn(s spec.Service) bool {
	return !isWellKnown(s.Image) && slices.ContainsFunc(s.Ports, func(p spec.Port) bool { return p.Published != 0 })
}

// usualPort returns the port of a well-known image, or 0.
func usualPort(image string) int { return usualPorts[baseName(image)] }

func baseName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

// IsUsualPort reports whether a port is that of a well-known database or broker.
func IsUsualPort(port int) bool {
	return slices.Contains(slices.Collect(maps.Values(usualPorts)), port)
}
