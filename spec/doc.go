// Package spec holds gsd's data and rules: what a run is asked to do, the
// events it produces, and how those events are judged. It knows nothing of Docker.
package spec
