// Package artifact writes a finished run's result files: JSON, Markdown and JUnit XML.
package artifact

import (
	"errors"

	"gsd/internal/sys/home"
	"gsd/spec"
)

// failuresDocument is the content of failures.json.
type failuresDocument struct {
	SchemaVersion int            `json:"schema_version"`
	RunID         string         `json:"run_id"`
	Failures      []spec.Failure `json:"failures"`
}

// Write writes each artifact to the path that the result gives for it.
func Write(result spec.Result) error {
	failures := result.Failures()
	junit, err := JUnit(result)
	return errors.Join(err,
		home.WriteJSON(result.Artifacts.ResultJSON, result),
		home.WriteJSON(result.Artifacts.FailuresJSON, failuresDocument{spec.SchemaVersion, result.RunID, failures}),
		home.WriteFile(result.Artifacts.FailuresMD, Markdown(result, failures)),
		home.WriteFile(result.Artifacts.JUnitXML, junit))
}
