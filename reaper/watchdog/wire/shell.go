package wire

// Shell makes a job's test command interactive.
// After the archive, the watchdog's stdin then carries [Input] as lines of JSON.
type Shell struct {
	// Terminal gives the command a terminal in place of pipes.
	Terminal bool `json:"terminal,omitempty"`
	Size
}

// Size is that of a terminal.
type Size struct {
	Rows    int `json:"rows,omitempty"`
	Columns int `json:"columns,omitempty"`
}

// Input is what the user has typed, a new size of the terminal, or the end of the input.
type Input struct {
	Data []byte `json:"data,omitempty"`
	Size
	End bool `json:"end,omitempty"`
}
