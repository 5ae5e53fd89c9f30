//go:build linux

package main

import (
	"context"
	"fmt"
	"net"

	"gsd/tools/internal/lab"
)

const postgresCompose = `services:
  db:
    image: postgres:17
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

// postgres times one test with a fresh database: under gsd, and natively between Compose's up and down.
func (b *bench) postgres(ctx context.Context) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	files := lab.NodeProject(fmt.Sprintf(asksPostgres, port))
	files["compose.yaml"] = fmt.Sprintf(postgresCompose, port)
	files["schema.sql"] = "CREATE TABLE products (name text PRIMARY KEY);\n"
	p, err := b.nodeProject(ctx, "postgres", files, 1)
	if err != nil {
		return err
	}
	tiny, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}

	script := fmt.Sprintf(`trap 'docker compose -p %[1]s down -v' EXIT; docker compose -p %[1]s up --wait && %[2]s`,
		b.Branch, p.test)
	got, err := b.race(ctx, p.gsd(), tiny.gsd().as("without it"), p.command("compose", "sh", "-c", script))
	if err != nil {
		return err
	}
	b.atMost("added by a fresh PostgreSQL", got["gsd"].took-got["without it"].took, 1, seconds)
	b.atMost("gsd ÷ Compose", got["gsd"].took/got["compose"].took, 0.5, times)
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
