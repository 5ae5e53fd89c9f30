package spec

// Label says whether the work under test caused a failure. It never changes an outcome.
type Label string

// The labels of triage.
const (
	LabelNew         Label = "new"
	LabelPreexisting Label = "preexisting"
	LabelFlaky       Label = "flaky"
	LabelUnknown     Label = "unknown"
)

// Triaged is a failure with its label.
type Triaged struct {
	Name     string `json:"name"`
	File     string `json:"file"`
	Project  string `json:"project,omitempty"`
	Status   Label  `json:"status"`
	Evidence string `json:"evidence"`
}

// TriageOf returns the label of the nth of the result's failures, which is empty without triage.
func (r *Result) TriageOf(n int) Triaged {
	if n >= len(r.Triage) {
		return Triaged{}
	}
	return r.Triage[n]
}
