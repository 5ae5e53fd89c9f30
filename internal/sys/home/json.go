package home

import (
	"encoding/json"

	"github.com/rogpeppe/go-internal/robustio"
)

// WriteJSON is [WriteFile] for a value.
func WriteJSON(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return WriteFile(name, append(data, '\n'))
}

// ReadJSON reads a file that [WriteJSON] may be replacing.
func ReadJSON(name string, v any) error {
	data, err := robustio.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
