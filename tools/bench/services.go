//go:build linux

package main

import (
	"context"
	"fmt"
	"net"

	"gsd/tools/internal/lab"
)

const postgresImage = "postgres:17"

const postgresCompose = `services:
  db:
    image: %s
    environment: {POSTGRES_PASSWORD: secret}
    ports: ["127.0.0.1:%d:5432"]
    volumes: ["./schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro"]
    healthcheck: {test: pg_isready --host localhost, interval: 1s, retries: 60}
`

// asksPostgres sends PostgreSQL's request for TLS, which it answers with one letter. So the test needs no driver.
const asksPostgres = `test('reaches the database', async () => {
  const { once } = await import('node:events');
  const socket = (await import('node:net')).connect(%d, '127.0.0.1');
  socket.write(Buffer.from('0000000804d2162f', 'hex'));
  assert.equal(String(await once(socket, 'data')), 'N');
  socket.destroy();
});`

// postgresProject has one test, which reaches the database of its compose file at the port that is returned.
func (b *bench) postgresProject(ctx context.Context) (p project, port int, err error) {
	if port, err = freePort(); err != nil {
		return p, 0, err
	}
	files := lab.NodeProject(fmt.Sprintf(asksPostgres, port))
	files["compose.yaml"] = fmt.Sprintf(postgresCompose, postgresImage, port)
	files["schema.sql"] = "CREATE TABLE products (name text PRIMARY KEY);\n"
	p, err = b.nodeProject(ctx, b.workload, files, 1)
	return p, port, err
}

// postgres times one test with a fresh database: under gsd, and natively between Compose's up and down.
func (b *bench) postgres(ctx context.Context) error {
	p, _, err := b.postgresProject(ctx)
	if err != nil {
		return err
	}
	tiny, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}

	contenders := []contender{p.gsd(), tiny.gsd().as("without it")}
	if _, err := p.Run(ctx, "docker", "compose", "version"); err == nil {
		const script = `trap 'docker compose -p %[1]s down -v' EXIT; docker compose -p %[1]s up --wait && %[2]s`
		contenders = append(contenders, p.command("compose", "sh", "-c", fmt.Sprintf(script, b.Branch, p.test)))
	}
	got, err := b.race(ctx, contenders...)
	if err != nil {
		return err
	}
	b.atMost("added by a fresh PostgreSQL", got["gsd"].took-got["without it"].took, 1, seconds)
	if compose, timed := got["compose"]; timed {
		b.atMost("gsd ÷ Compose", got["gsd"].took/compose.took, 0.5, times)
	} else {
		b.row("gsd ÷ Compose", "skipped: `docker compose` is not installed", "", "")
	}
	return nil
}

// freePort returns a port for Compose to publish on this machine.
func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
