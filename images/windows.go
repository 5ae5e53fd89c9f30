package images

import (
	"errors"
	"fmt"

	"gsd/spec"
)

// WindowsBase is what gsd's Windows image starts from, since Node has no official one.
const WindowsBase = "mcr.microsoft.com/windows/servercore:ltsc2022"

// Buildable returns what keeps the files in Dockerfiles/ from making the recipe's image, or nil.
func (r Recipe) Buildable() error {
	switch {
	case r.OS != spec.Windows:
		return nil
	case len(r.Packages) > 0:
		return spec.WithHint(errors.New("packages cannot be installed in a Windows container"),
			"leave the windows target out, or replace `packages` in %s with a `dockerfile` that installs them",
			spec.ProjectFile)
	case !r.Custom && r.Toolchain != "node":
		err := fmt.Errorf("gsd has no %s image for Windows containers, only one for Node", r.Toolchain)
		return spec.WithHint(err, "leave the windows target out, or name a Windows image of your own with --image, "+
			"or with `image` or `dockerfile` in %s", spec.ProjectFile)
	}
	return nil
}
