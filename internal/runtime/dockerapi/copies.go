package dockerapi

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
)

// maxCopyBytes bounds the files of one copy into a container, and those of one build.
const maxCopyBytes = 2 << 30

var errTooLarge = refuse("a copy into a container or a build may have at most 2 GiB")

func (s *Server) copyOut(r *http.Request, c *ownContainer) (any, error) {
	name := r.URL.Query().Get("path")
	info, err := s.Bench.Docker.ContainerStatPath(r.Context(), c.id, name)
	var archive io.ReadCloser = http.NoBody
	if err == nil && r.Method != http.MethodHead {
		archive, _, err = s.Bench.Docker.CopyFromContainer(r.Context(), c.id, name)
	}
	return stream(func(w http.ResponseWriter) {
		defer archive.Close()
		encoded, _ := json.Marshal(info) // it is plain data
		w.Header().Set("X-Docker-Container-Path-Stat", base64.StdEncoding.EncodeToString(encoded))
		if _, err := io.Copy(startStream(w, "application/x-tar"), archive); err != nil {
			panic(http.ErrAbortHandler) // so that the client sees that the archive was cut short
		}
	}), err
}

func (s *Server) copyIn(r *http.Request, c *ownContainer) (any, error) {
	archive, err := archiveOf(r)
	if err != nil {
		return nil, err
	}
	options := container.CopyToContainerOptions{
		AllowOverwriteDirWithFile: !isSet(r, "noOverwriteDirNonDir"), CopyUIDGID: isSet(r, "copyUIDGID"),
	}
	pack := func(out *tar.Writer) error { return repack(out, archive, func(*tar.Header) io.Writer { return out }) }
	return http.StatusOK, sendArchive(pack, func(plain io.Reader) error {
		return s.Bench.Docker.CopyToContainer(r.Context(), c.id, r.URL.Query().Get("path"), plain, options)
	})
}

// archiveOf returns the tar archive in a request's body, which may be compressed.
func archiveOf(r *http.Request) (io.Reader, error) {
	if r.ContentLength > maxCopyBytes {
		return nil, errTooLarge
	}
	body := bufio.NewReader(r.Body)
	if start, _ := body.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(body)
	}
	return body, nil
}

// copyBetween copies a file or a folder from one container to a path in another.
func (s *Server) copyBetween(ctx context.Context, from, source, to, target string) error {
	archive, _, err := s.Bench.Docker.CopyFromContainer(ctx, from, source)
	if err != nil {
		return err
	}
	defer archive.Close()
	rename := func(name string) string {
		_, below, _ := strings.Cut(name, "/")
		return path.Join(".", target, below)
	}
	pack := func(out *tar.Writer) error {
		return repack(out, archive, func(entry *tar.Header) io.Writer {
			entry.Name = rename(entry.Name)
			if entry.Typeflag == tar.TypeLink {
				entry.Linkname = rename(entry.Linkname)
			}
			return out
		})
	}
	return sendArchive(pack, func(plain io.Reader) error {
		return s.Bench.Docker.CopyToContainer(ctx, to, "/", plain, container.CopyToContainerOptions{})
	})
}

// sendArchive has send read the archive that pack writes. If both fail, it returns the error of pack.
func sendArchive(pack func(*tar.Writer) error, send func(io.Reader) error) error {
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		out := tar.NewWriter(w)
		err := pack(out)
		if err == nil {
			err = out.Close()
		}
		packed <- err
		_ = w.CloseWithError(err) // never fails
	}()
	err := send(r)
	_ = r.Close() // never fails
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	}
	return err
}

// repack writes an archive anew, so that the engine reads only a plain tar of files, folders and links.
// Visit may rename each entry. It returns the writer for the entry's content, which must pass it on to out.
func repack(out *tar.Writer, archive io.Reader, visit func(*tar.Header) io.Writer) error {
	in := tar.NewReader(archive)
	for room := int64(maxCopyBytes); ; {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return failure(http.StatusBadRequest, "invalid archive: %v", err)
		}
		if room -= min(entry.Size, maxCopyBytes) + 512; room < 0 {
			return errTooLarge
		}
		if !slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}, entry.Typeflag) {
			continue
		}
		content := visit(entry)
		err = out.WriteHeader(&tar.Header{
			Typeflag: entry.Typeflag, Name: entry.Name, Linkname: entry.Linkname, Size: entry.Size,
			Mode: entry.Mode & 0o1777, Uid: entry.Uid, Gid: entry.Gid, ModTime: entry.ModTime,
		})
		if err == nil {
			_, err = io.Copy(content, in)
		}
		if err != nil {
			return err
		}
	}
}
