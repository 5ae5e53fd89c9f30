package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gsd/internal/plan/initfile"
	"gsd/internal/plan/project"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

func (a *app) initCommand() *cobra.Command {
	var toStdout bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write what gsd has inferred as a gsd.toml",
		Long: "Write a gsd.toml at the project's root that runs what `gsd run` does now, with the origin of each value.\n" +
			"It never overwrites a file.",
		Example: "  gsd init\n  gsd init --print",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := project.Open(cmd.Context(), ".")
			if err != nil {
				return err
			}
			p.Dir = "."
			text, err := initfile.Write(p.Input(spec.Spec{}, spec.Config{}))
			if err != nil {
				return err
			}
			if toStdout && a.json {
				return a.printJSON(map[string]string{"text": text})
			}
			if toStdout {
				_, err = io.WriteString(a.stdout, text)
				return err
			}
			name := filepath.Join(p.Tree.Root, spec.ProjectFile)
			if err := createFile(name, text); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"file": name, "text": text})
			}
			fmt.Fprintln(a.stdout, "wrote", plain.Line(name, 400))
			return nil
		},
	}
	cmd.Flags().BoolVar(&toStdout, "print", false, "write to standard output instead")
	return cmd
}

// createFile writes a file that must not exist yet.
func createFile(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return spec.WithHint(fmt.Errorf("%s exists already", name), "`gsd init --print` shows what gsd would write")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
