package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// Duration is a positive time span written like "90s", "15m" or "7d". A bare number is seconds.
type Duration struct{ time.Duration }

const maxDuration = 10 * 365 * 24 * time.Hour

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.ToLower(strings.TrimSpace(string(text)))
	number, unit := s, time.Second
	if days, ok := strings.CutSuffix(s, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	span, err := time.ParseDuration(s)
	if n, numErr := strconv.ParseFloat(number, 64); numErr == nil && n >= 0 && n <= float64(maxDuration/unit) {
		span, err = time.Duration(n*float64(unit)), nil
	}
	if err != nil || span < time.Millisecond || span > maxDuration {
		return fmt.Errorf("%q is not a positive duration such as 90s, 15m or 7d", text)
	}
	d.Duration = span
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// DurationOrOff is a [Duration] that may also be written as "off", which is 0.
type DurationOrOff Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *DurationOrOff) UnmarshalText(text []byte) error {
	if strings.EqualFold(strings.TrimSpace(string(text)), "off") {
		*d = DurationOrOff{}
		return nil
	}
	if err := (*Duration)(d).UnmarshalText(text); err != nil {
		return fmt.Errorf(`%w, nor "off"`, err)
	}
	return nil
}

// Size is a positive number of bytes, written like "512m" or "4g".
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := units.RAMInBytes(strings.TrimSpace(string(text)))
	if err != nil || n <= 0 {
		return fmt.Errorf("%q is not a size such as 512m or 4g", text)
	}
	*s = Size(n)
	return nil
}

// UnmarshalJSON accepts a number of bytes as well as a text.
// It returns an UnmarshalTypeError, since the decoder adds the field's name only to that type.
func (s *Size) UnmarshalJSON(data []byte) error {
	if string(data) != "null" && s.UnmarshalText(bytes.Trim(data, `"`)) != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[Size]()}
	}
	return nil
}

func (s Size) String() string { return units.BytesSize(float64(s)) }

// Description implements [decode.Described].
func (Size) Description() string { return `a size such as "512m" or "4g"` }
