package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A record is one line, "SEQ JSON". A longer one is split over several lines,
// all but the last as "SEQ+PIECE". Lines are ASCII and short because Docker's
// log drivers cut at 16 KiB and rewrite what is not UTF-8.
const (
	maxPiece  = 16000
	maxRecord = 32 << 20
)

// AppendRecord appends the lines of rec to log.
func AppendRecord(log []byte, rec Record) ([]byte, error) {
	text, err := json.Marshal(rec)
	if err != nil {
		return log, err
	}
	for text = toASCII(text); len(text) > 0; {
		n, mark := len(text), byte(' ')
		if n > maxPiece {
			n, mark = maxPiece, '+'
		}
		log = append(strconv.AppendInt(log, int64(rec.Seq), 10), mark)
		log = append(append(log, text[:n]...), '\n')
		text = text[n:]
	}
	return log, nil
}

// toASCII escapes the other characters of a JSON text, which only its strings can hold.
func toASCII(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		if text[0] < utf8.RuneSelf {
			out, text = append(out, text[0]), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		text = text[size:]
	}
	return out
}

// ErrDamaged means that a log has a gap or a line that the watchdog did not write.
var ErrDamaged = errors.New("the container's log is damaged")

// Reader reads the records of a log.
type Reader struct {
	lines *bufio.Reader
	seq   int
	text  []byte
}

// NewReader returns a Reader of the log in r, from its first record.
func NewReader(r io.Reader) *Reader {
	return &Reader{lines: bufio.NewReaderSize(r, 64<<10)}
}

// Next returns the next record. A log that is cut, even in mid-record, gives io.EOF.
func (r *Reader) Next() (Record, error) {
	r.seq++
	r.text = r.text[:0]
	prefix := strconv.AppendInt(nil, int64(r.seq), 10)
	for more := true; more; {
		line, err := r.lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return Record{}, err
		}
		piece, ok := bytes.CutPrefix(line, prefix)
		if err != nil || !ok || len(r.text) > maxRecord || piece[0] != ' ' && piece[0] != '+' {
			return Record{}, fmt.Errorf("%w at record %d", ErrDamaged, r.seq)
		}
		more = piece[0] == '+'
		r.text = append(r.text, piece[1:len(piece)-1]...)
	}
	rec := Record{Seq: r.seq}
	if err := json.Unmarshal(r.text, &rec); err != nil {
		return Record{}, fmt.Errorf("%w at record %d: %w", ErrDamaged, r.seq, err)
	}
	return rec, nil
}

// Rest returns what follows the last record that was read.
func (r *Reader) Rest() io.Reader { return r.lines }
