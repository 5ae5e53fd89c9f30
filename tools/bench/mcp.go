//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// rpc is a JSON-RPC client that makes one call at a time.
type rpc struct {
	requests  io.Writer
	responses *json.Decoder
	id        int
}

func (c *rpc) send(message map[string]any) error {
	message["jsonrpc"] = "2.0"
	return json.NewEncoder(c.requests).Encode(message)
}

func (c *rpc) call(method string, params map[string]any) (json.RawMessage, error) {
	c.id++
	if err := c.send(map[string]any{"id": c.id, "method": method, "params": params}); err != nil {
		return nil, err
	}
	for {
		var response struct {
			ID            int
			Result, Error json.RawMessage
		}
		switch err := c.responses.Decode(&response); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", method, err)
		case response.Error != nil:
			return nil, fmt.Errorf("%s: %s", method, response.Error)
		case response.ID == c.id && response.Result != nil:
			return response.Result, nil
		}
	}
}

func (b *bench) mcp(ctx context.Context) error {
	p, err := b.tinyProject(ctx)
	if err != nil {
		return err
	}
	server := p.Command(ctx, p.Program, "mcp")
	server.Stderr = os.Stderr
	requests, inErr := server.StdinPipe()
	responses, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return err
	}
	defer server.Wait() //nolint:errcheck // its answers tell
	defer requests.Close()

	client := &rpc{requests: requests, responses: json.NewDecoder(responses)}
	_, err = client.call("initialize", map[string]any{
		"protocolVersion": "2025-06-18", "capabilities": struct{}{},
		"clientInfo": map[string]string{"name": "bench", "version": "1"},
	})
	if err := errors.Join(err, client.send(map[string]any{"method": "notifications/initialized"})); err != nil {
		return err
	}
	got, err := b.race(ctx, p.gsd(), contender{"test_run", p.edit, func(context.Context) (sample, error) {
		start := time.Now()
		answer, err := client.call("tools/call", map[string]any{
			"name": "test_run", "arguments": map[string]string{"cwd": p.Dir},
		})
		took := time.Since(start)
		var result struct {
			StructuredContent struct {
				OK     bool
				Passed int
			}
		}
		if err == nil && (json.Unmarshal(answer, &result) != nil || !result.StructuredContent.OK ||
			result.StructuredContent.Passed != p.tests) {
			err = fmt.Errorf("it did not pass: %s", answer)
		}
		return sample{took: took.Seconds()}, err
	}})
	if err != nil {
		return err
	}
	b.atMost("added by `test_run`", got["test_run"].took-got["gsd"].took, 0.03, seconds)
	return nil
}
