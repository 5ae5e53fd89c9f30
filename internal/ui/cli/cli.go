// Package cli is gsd's command line. Each command parses its arguments, calls
// the package that does the work, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gsd/internal/agent"
	"gsd/internal/run/pipeline"
	"gsd/internal/sys/decode"
	"gsd/internal/sys/plain"
	"gsd/internal/sys/version"
	"gsd/internal/ui/report"
	"gsd/spec"
)

// app holds what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	configFile     string
	stopSignals    func() // lets a signal end the process, as it would any other
}

var errUnknownCommand = errors.New("unknown command")

// exitError is the exit code of a command that has already printed its own message.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exitError(code)
}

// Main runs one command line and returns the exit code of the process.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// An agent waits for its hook before every command, so the hook does without the flags and the signal handler.
	if len(args) == 2 && args[0] == "hook" && slices.Contains(agent.Names(), args[1]) {
		_ = (&app{stdin: stdin, stdout: stdout}).answerHook(args[1]) // only a closed stdout can fail it
		return 0
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // the first signal asks for a tidy end, and a second does not wait for it

	a := &app{stdin: &interruptible{ctx: ctx, source: stdin}, stdout: stdout, stderr: stderr, stopSignals: stop}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if spec.HintOf(err) == "" {
		err = spec.WithHint(err, "see `%s --help`", cmd.CommandPath())
	}
	executesSpec := cmd.Name() == "submit" && slices.Contains(args, "--execute")
	if cmd.Annotations["verdict"] != "" || executesSpec {
		return a.refuse(ctx, cmd, args, err)
	}
	a.printError(err)
	return spec.InfraError.ExitCode()
}

// interruptible is a reader that gives up when ctx ends, so that a signal ends a command that waits for input.
type interruptible struct {
	ctx    context.Context
	source io.Reader
	pipe   *io.PipeReader // made at the first read, since most commands leave their input alone
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.pipe == nil {
		var w *io.PipeWriter
		r.pipe, w = io.Pipe()
		context.AfterFunc(r.ctx, func() { w.CloseWithError(r.ctx.Err()) })
		go func() {
			_, err := io.Copy(w, r.source)
			w.CloseWithError(err)
		}()
	}
	return r.pipe.Read(p)
}

func (a *app) printError(err error) {
	fmt.Fprintf(a.stderr, "gsd: %s\n", plain.Text(err.Error()))
	if hint := spec.HintOf(err); hint != "" {
		fmt.Fprintf(a.stderr, "gsd: hint: %s\n", plain.Text(hint))
	}
}

// refuse prints the verdict for a command line that is wrong, and returns the exit code.
func (a *app) refuse(ctx context.Context, cmd *cobra.Command, args []string, err error) int {
	display := spec.Display{Mode: spec.ModeQuiet}
	if raw, _ := cmd.Flags().GetBool("raw"); raw {
		display.Mode = spec.ModeRaw
	}
	view := report.New(a.stdout, a.stderr, display)
	if cmd.Name() == "wait" || errors.Is(err, errUnknownCommand) {
		// The user did not ask for a new run, so this error must not be stored as the tree's latest run.
		pipeline.Unstored("", spec.Event{Type: spec.EventError, Reason: spec.Usage, Error: spec.LegConfig.Fail(err)}, view)
	} else {
		// The error is stored as a run of the tree that --source names. The line is invalid, so only that flag is read.
		lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
		lenient.ParseErrorsAllowlist.UnknownFlags = true
		source := lenient.String("source", ".", "")
		lenient.SetOutput(io.Discard)
		_ = lenient.Parse(args) // at worst the current folder stands
		pipeline.Refuse(ctx, *source, err, view)
	}
	return spec.InfraError.ExitCode()
}

func (a *app) rootCommand() *cobra.Command {
	root := a.withRunFlags(&cobra.Command{
		Use:   "gsd",
		Short: "Run a project's tests in a disposable container",
		Long: "gsd runs a project's tests in a disposable Docker container, here or on your own machines over SSH,\n" +
			"and gives one result that can be trusted.\n\n" +
			"With no command it is the check before a push: the working tree merged onto the base branch,\n" +
			"built, with CI=true, in every cell of the matrix.",
		Example: "  gsd run    # test the working tree\n  gsd        # the check before a push",
		Version: version.String(),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
				return nil
			}
			return spec.WithHint(fmt.Errorf("%w %q", errUnknownCommand, args[0]), "%s", suggest(cmd, args[0]))
		},
		SilenceErrors: true, SilenceUsage: true,
	}, true)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "read your configuration from this `file`")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Runs", a.runCommand(), a.waitCommand(), a.statusCommand(), a.lsCommand(), a.logsCommand(),
		a.cancelCommand(), a.submitCommand(), a.applyCommand(), a.statsCommand())
	group("After a failure", a.triageCommand(), a.shellCommand())
	group("Benches", a.doctorCommand(), a.imagesCommand(), a.reapCommand(), a.pruneCommand())
	group("Tools that need no Docker", a.detectCommand(), a.initCommand(), a.parseCommand(), a.explainCommand())
	group("Coding agents", a.installHooksCommand(), a.hookCommand(), a.mcpCommand())
	root.AddCommand(a.workerCommand(), a.upkeepCommand())
	return root
}

// suggest says what may have been meant by a word that is no command.
func suggest(root *cobra.Command, word string) string {
	if _, err := os.Stat(word); err == nil || strings.ContainsAny(word, `./\*`) {
		return fmt.Sprintf("paths go after the command, as in `gsd run %s`", word)
	}
	names := []string{"--version"}
	for _, sub := range root.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return fmt.Sprintf("did you mean `gsd %s`? `gsd run` runs the tests, and `gsd --help` lists the commands",
		decode.Nearest(word, names))
}

// printJSON writes v to stdout on one line.
func (a *app) printJSON(v any) error {
	_, err := a.stdout.Write(report.JSONLine(v))
	return err
}
