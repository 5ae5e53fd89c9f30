package spec

// Diagnosis is a note on why a run failed. It never changes a failure into a pass.
type Diagnosis struct {
	Kind     string   `json:"kind"`
	Summary  string   `json:"summary"`
	Advice   string   `json:"advice"`
	Evidence []string `json:"evidence"`
}
