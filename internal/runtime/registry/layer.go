package registry

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"gsd/images"
	"gsd/internal/sys/home"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// maxLayerBytes bounds a layer, both compressed and unpacked. It is twice the most that a project may send.
var maxLayerBytes int64 = 32 << 30

// Layer returns a layer on top of parent. If it must be made, fill runs a
// sandbox of parent and, only if all went well, calls save with its id.
func (s *Store) Layer(
	ctx context.Context, layer images.Layer, parent images.Image, fill func(save func(id string) error) error,
) (image images.Image, cached bool, err error) {
	var file spool
	defer file.remove()
	accept := func(image images.Image) bool { return layer.Problem(image, parent) == "" }
	save := func(id string) error {
		if err := file.write(s.Dir, func(w io.Writer) error { return s.Export(ctx, id, w) }); err != nil {
			return fmt.Errorf("save the %s layer: %w", layer.Kind, err)
		}
		return nil
	}
	lasting, carried := layer.LastingRef(parent), false
	image, cached, err = s.ensure(ctx, layer.Kind, layer.Ref(parent.Ref), accept, func() (v1.Image, error) {
		if lasting != "" && !layer.Renew {
			earlier, err := s.find(ctx, lasting)
			if carried = err == nil && earlier.ID != ""; carried {
				return s.carryOver(ctx, earlier, parent, layer.CarriedLabels(parent, earlier), &file)
			}
		}
		if err := fill(save); err != nil {
			return nil, err
		}
		if err := checkLayer(ctx, file.name); err != nil {
			return nil, fmt.Errorf("the %s layer that the Pod sent cannot be used: %w", layer.Kind, err)
		}
		built, err := s.addLayer(ctx, parent, file.name, layer.Labels(parent))
		if err == nil && lasting != "" {
			_, err = s.push(ctx, lasting, built)
		}
		return built, err
	})
	return image, cached || carried, err
}

// carryOver returns a layer that another release of gsd has made, with the tester's watchdog and hooks on top.
func (s *Store) carryOver(
	ctx context.Context, earlier, tester images.Image, labels map[string]string, file *spool,
) (v1.Image, error) {
	image, err := s.openByID(ctx, tester.ID)
	if err != nil {
		return nil, err
	}
	if err := file.write(s.Dir, func(w io.Writer) error { return writeToolsLayer(w, image) }); err != nil {
		return nil, fmt.Errorf("read %s: %w", tester.Ref, err)
	}
	return s.addLayer(ctx, earlier, file.name, labels)
}

// writeToolsLayer writes a layer that replaces an image's watchdog and hooks with those of a Tester Image.
func writeToolsLayer(w io.Writer, tester v1.Image) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	if err := archive.WriteHeader(&tar.Header{Name: wire.HooksDir[1:] + "/.wh..wh..opq"}); err != nil {
		return err
	}
	for entry, err := range entriesOf(tester) {
		if err != nil {
			return err
		}
		name := entry.Name
		if name != wire.Program && !strings.HasPrefix(name+"/", wire.HooksDir+"/") {
			continue
		}
		entry.Name = name[1:]
		if err := archive.WriteHeader(entry.Header); err != nil {
			return err
		}
		if _, err := io.Copy(archive, entry.content); err != nil {
			return err
		}
		if name == wire.Program {
			break // the hooks are in a higher layer, so the toolchain need not be fetched
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// addLayer returns an image with the layer in a file on top, and with further labels.
func (s *Store) addLayer(
	ctx context.Context, to images.Image, file string, labels map[string]string,
) (v1.Image, error) {
	base, err := s.openByID(ctx, to.ID)
	if err != nil {
		return nil, err
	}
	return extend(base, file, func(config *v1.Config) { maps.Copy(config.Labels, labels) }) // it has its sentinels
}

// extend returns base with the layer in a file on top, and with its configuration changed by adjust.
func extend(base v1.Image, file string, adjust func(*v1.Config)) (v1.Image, error) {
	format, err := base.MediaType()
	if err != nil {
		return nil, err
	}
	// Runtimes refuse an image that mixes Docker's media types with those of OCI.
	layerFormat := types.DockerLayer
	if format == types.OCIManifestSchema1 {
		layerFormat = types.OCILayer
	}
	layer, err := tarball.LayerFromFile(file, tarball.WithMediaType(layerFormat))
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	configFile, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	adjust(&configFile.Config)
	return mutate.Config(image, configFile.Config)
}

// checkLayer makes sure that a file is a whole, compressed tar, of bounded size, with every name inside its root.
// The workstation never unpacks it.
func checkLayer(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	counted := io.TeeReader(unpacked, &limitedWriter{Writer: io.Discard})
	archive := tar.NewReader(counted)
	for ctx.Err() == nil {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, counted) // gzip's checksum is at the very end
			return err
		}
		if err != nil {
			return err
		}
		if !fs.ValidPath(path.Clean(strings.ToValidUTF8(entry.Name, "?"))) {
			return fmt.Errorf("it has an entry outside its root: %q", entry.Name)
		}
	}
	return ctx.Err()
}

// spool is a temporary file that holds a layer until it has been pushed.
type spool struct{ name string }

// write makes the file in the workstation's cache, since the system's temporary folder may be in memory.
func (s *spool) write(cacheDir string, fill func(io.Writer) error) error {
	s.remove()
	dir := filepath.Join(cacheDir, home.Registry)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "layer-")
	if err != nil {
		return err
	}
	s.name = file.Name()
	err = fill(&limitedWriter{Writer: file})
	return errors.Join(err, file.Close())
}

func (s *spool) remove() {
	if s.name != "" {
		_ = os.Remove(s.name) // pruning removes one that is left
	}
}

// limitedWriter refuses to take more than a layer may hold.
type limitedWriter struct {
	io.Writer
	written int64
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	w.written += int64(len(p))
	if w.written > maxLayerBytes {
		return 0, spec.WithHint(fmt.Errorf("it holds more than %s", spec.Size(maxLayerBytes)),
			"have the install write less, or put what it installs in a `dockerfile`")
	}
	return w.Writer.Write(p)
}
