package wire

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// TypePatch marks an entry of an archive whose content is a [Patch] of the file at its path.
const TypePatch = tar.TypeCont

// splice is one step of a patch: a run of the old file's bytes, and then Fresh bytes that follow in the patch.
type splice struct{ Start, End, Fresh uint32 }

// Patch returns what turns one file into another. Each is given as a series of
// records, and the patch grows only with the records that are new or moved.
func Patch(from, to []string) []byte {
	starts, size := make(map[string]uint32, len(from)), 0
	for _, record := range from {
		starts[record] = uint32(size)
		size += len(record)
	}
	var patch, fresh []byte
	var step splice
	flush := func() {
		step.Fresh = uint32(len(fresh))
		patch, _ = binary.Append(patch, binary.BigEndian, step) // its size is fixed
		patch, fresh = append(patch, fresh...), fresh[:0]
	}
	for _, record := range to {
		start, known := starts[record]
		if !known {
			fresh = append(fresh, record...)
			continue
		}
		if len(fresh) > 0 || start != step.End {
			flush()
			step.Start = start
		}
		step.End = start + uint32(len(record))
	}
	flush()
	return patch
}

func applyPatch(name string, patch io.Reader) error {
	old, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	patched := bytes.NewBuffer(make([]byte, 0, len(old)))
	for {
		var step splice
		if err := binary.Read(patch, binary.BigEndian, &step); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if step.Start > step.End || int(step.End) > len(old) {
			return fmt.Errorf("%s is not the file that its patch was made for", name)
		}
		patched.Write(old[step.Start:step.End])
		if _, err := io.CopyN(patched, patch, int64(step.Fresh)); err != nil {
			return err
		}
	}
	// A new file spares an overlay from copying the old one up.
	if err := os.Remove(name); err != nil {
		return err
	}
	return os.WriteFile(name, patched.Bytes(), 0o644)
}
