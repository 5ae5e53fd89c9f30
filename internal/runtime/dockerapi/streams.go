package dockerapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
)

// startStream sends an answer's headers, and returns a writer that sends each piece of its body at once.
func startStream(w http.ResponseWriter, mediaType string) io.Writer {
	w.Header().Set("Content-Type", mediaType)
	_ = http.NewResponseController(w).Flush() // the client may have gone
	return flushingWriter{w}
}

type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}

func (s *Server) logs(r *http.Request, c *ownContainer) (any, error) {
	query := r.URL.Query()
	return s.Bench.Docker.ContainerLogs(r.Context(), c.id, container.LogsOptions{
		ShowStdout: isSet(r, "stdout"), ShowStderr: isSet(r, "stderr"), Follow: isSet(r, "follow"),
		Timestamps: isSet(r, "timestamps"), Since: query.Get("since"), Until: query.Get("until"), Tail: query.Get("tail"),
	})
}

func (s *Server) attach(r *http.Request, c *ownContainer) (any, error) {
	return s.Bench.Docker.ContainerAttach(r.Context(), c.id, container.AttachOptions{
		Stream: isSet(r, "stream"), Logs: isSet(r, "logs"),
		Stdin: isSet(r, "stdin"), Stdout: isSet(r, "stdout"), Stderr: isSet(r, "stderr"),
	})
}

// join takes a request's connection over, and joins it to a process's input and output.
func (s *Server) join(w http.ResponseWriter, r *http.Request, process types.HijackedResponse) {
	defer process.Close()
	defer context.AfterFunc(s.ctx, process.Close)()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return // the client has gone
	}
	defer conn.Close()
	status := "200 OK"
	if r.Header.Get("Upgrade") != "" {
		status = "101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp"
	}
	fmt.Fprintf(conn, "HTTP/1.1 %s\r\nContent-Type: %s\r\n\r\n", status, types.MediaTypeRawStream)
	go func() {
		_, _ = io.Copy(process.Conn, buffered) // however the input ends, the process is told
		_ = process.CloseWrite()
	}()
	_, _ = io.Copy(conn, process.Reader)
}

func sizeOf(r *http.Request) container.ResizeOptions {
	height, _ := strconv.ParseUint(r.URL.Query().Get("h"), 10, 16)
	width, _ := strconv.ParseUint(r.URL.Query().Get("w"), 10, 16)
	return container.ResizeOptions{Height: uint(height), Width: uint(width)}
}

func (s *Server) resize(r *http.Request, c *ownContainer) (any, error) {
	return http.StatusOK, s.Bench.Docker.ContainerResize(r.Context(), c.id, sizeOf(r))
}

func (s *Server) createExec(r *http.Request, c *ownContainer) (any, error) {
	var asked container.ExecOptions
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	if asked.Privileged {
		return nil, refuseHost("a privileged exec")
	}
	exec, err := s.Bench.Docker.ContainerExecCreate(r.Context(), c.id, container.ExecOptions{
		Cmd: asked.Cmd, Env: asked.Env, User: asked.User, WorkingDir: asked.WorkingDir, Tty: asked.Tty,
		AttachStdin: asked.AttachStdin, AttachStdout: asked.AttachStdout, AttachStderr: asked.AttachStderr,
	})
	if err == nil {
		s.execs.put(exec.ID, exec.ID, nil, exec.ID)
	}
	return created{exec}, err
}

func (s *Server) startExec(r *http.Request, id string) (any, error) {
	var asked container.ExecStartOptions
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	options := container.ExecStartOptions{Detach: asked.Detach, Tty: asked.Tty}
	if asked.Detach {
		return http.StatusOK, s.Bench.Docker.ContainerExecStart(r.Context(), id, options)
	}
	return s.Bench.Docker.ContainerExecAttach(s.ctx, id, options)
}

func (s *Server) resizeExec(r *http.Request, id string) (any, error) {
	return http.StatusOK, s.Bench.Docker.ContainerExecResize(r.Context(), id, sizeOf(r))
}

func (s *Server) inspectExec(r *http.Request, id string) (any, error) {
	found, err := s.Bench.Docker.ContainerExecInspect(r.Context(), id)
	answer := map[string]any{"ID": id, "ContainerID": found.ContainerID, "Running": found.Running, "ExitCode": nil}
	hasBegun := found.Pid != 0 || found.ExitCode != 0
	if hasBegun && !found.Running {
		answer["ExitCode"] = found.ExitCode
	}
	return answer, err
}
