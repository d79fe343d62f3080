package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// record runs a command. The watching is done by a second process of this program, so that no crash of it can fail the
// step, and so that there is a report even if this one is killed.
type record struct {
	recorder recorder
	// isRecorder is true in that second process. Its standard input gets each commandState, and ends when the command has ended.
	// Its standard output has a byte when it is watching, and then the recording, if that is for a stream.
	isRecorder bool
}

const recorderFlag = "as-recorder"

func newRecord(cluster cluster) *cobra.Command {
	r := record{recorder: recorder{live: clusterReader{cluster: cluster}}}
	cmd := &cobra.Command{
		Use:   "record [flags] -- COMMAND [ARG]...",
		Short: "Watch a cluster while a command runs, and say where the time went",
		Long: `Watch the cluster while a command runs, then print the report on standard error: what is stuck,
and where the time went. The command may be the one that creates the cluster. While it runs,
a line on standard error names each cause that has held up the install for 30 s, with its fix.

The command's input, output, signals and exit status pass through. Nothing is installed or
stored in the cluster, and trouble with the recording is only a warning. Each webhook gets a TLS
handshake through pods/portforward.

Every cluster that the kubeconfig's current context names during the command is recorded.
Set KUBECONFIG outside the command, and delete a cluster only after record has ended.`,
		Example: `  # Why did this install take so long, or fail?
  kubectl bootreport record -- helm install shop ./chart --wait

  # Keep the recording of a CI step, for analyze, diff and skipped
  kubectl bootreport record --save run.json -- ./create-cluster-and-install.sh
  kubectl bootreport analyze run.json -o html > run.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: r.run,
	}
	cmd.Flags().SetInterspersed(false)
	r.recorder.layout.addFlags(cmd, "text", "markdown")
	r.recorder.live.addFlags(cmd)
	cmd.Flags().StringVar(&r.recorder.path, "save", "", "Keep the recording in this file, or in "+recordingName+" in this folder; it replaces an earlier recording, and no other file")
	cmd.Flags().BoolVar(&r.isRecorder, recorderFlag, false, "")
	cobra.CheckErr(cmd.Flags().MarkHidden(recorderFlag))
	return cmd
}

// exitStatus ends the program with that of another, and without a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// The statuses that a shell gives.
const (
	exitCannotRun exitStatus = 126
	exitNotFound  exitStatus = 127
	exitBySignal  exitStatus = 128
)

const (
	// firstLookTimeout is the longest that the command waits for the recorder's first look at a cluster that exists.
	firstLookTimeout = 3 * time.Second
	// reportTimeout is the longest that the step waits for the report.
	reportTimeout = 30 * time.Second
)

func (r *record) run(cmd *cobra.Command, args []string) error {
	signals := make(chan os.Signal, 8)
	for _, s := range passedSignals {
		// What nohup has set to be ignored must stay so for the command.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A warning that nobody reads must not end the step.
	if r.isRecorder {
		// Signals are for the command. A terminal or a CI runner sends them to every process of the step.
		r.recorder.run(cmd, args)
		return nil
	}
	var file saveFile
	if r.recorder.path != "" {
		var err error
		if file, err = findSaveFile(r.recorder.path); err != nil {
			return err
		}
	}
	if err := file.removeRecording(); err != nil {
		say(cmd.ErrOrStderr(), "warning: an older recording cannot be removed: %v", err)
	}
	states, finish, err := startRecorder(cmd, len(args))
	if err != nil {
		say(cmd.ErrOrStderr(), "warning: nothing is recorded: %v", err)
		return runCommand(cmd, args, signals, func(int) {})
	}
	state := commandState{StartedAt: time.Now()}
	tell := func() { _ = json.NewEncoder(states).Encode(state) } // If the recorder is gone, finish will say so.
	tell()
	status := runCommand(cmd, args, signals, func(pid int) {
		state.PID = int32(pid)
		tell()
	})
	state.EndedAt, state.ExitStatus = time.Now(), new(int64(status))
	tell()
	forStream, err := finish()
	if err != nil {
		say(cmd.ErrOrStderr(), "warning: the recorder failed: %v", err)
	} else if file.isStream && len(forStream) > 0 {
		if err := file.send(forStream); err != nil {
			say(cmd.ErrOrStderr(), "warning: the recording cannot be saved: %v", err)
		}
	}
	return status
}

// startRecorder returns once the recorder is watching, or has found no cluster yet.
func startRecorder(cmd *cobra.Command, commandWords int) (states io.Writer, finish func() (forStream []byte, err error), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	own, command := os.Args[1:len(os.Args)-commandWords], os.Args[len(os.Args)-commandWords:]
	if cmd.ArgsLenAtDash() == 0 {
		own = own[:len(own)-1]
	}
	child := exec.Command(self)
	child.Args = slices.Concat(os.Args[:1], own, []string{"--" + recorderFlag, "--"}, command)
	child.Stderr = cmd.ErrOrStderr()
	running, inErr := child.StdinPipe()
	watching, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, nil, err
	}
	if err := child.Start(); err != nil {
		return nil, nil, err
	}
	began := make(chan struct{})
	go func() {
		defer close(began)
		_, _ = io.ReadFull(watching, make([]byte, 1))
	}()
	select {
	case <-began:
	case <-time.After(firstLookTimeout):
	}
	return running, func() ([]byte, error) {
		defer time.AfterFunc(reportTimeout, func() { _ = child.Process.Kill() }).Stop()
		closeErr := running.Close()
		<-began
		forStream, readErr := io.ReadAll(watching)
		return forStream, errors.Join(closeErr, readErr, child.Wait())
	}, nil
}

// startCommand runs a script that has no #! line with sh, as a shell would.
func startCommand(cmd *cobra.Command, args []string) (*exec.Cmd, error) {
	start := func(program string, args ...string) (*exec.Cmd, error) {
		child := exec.Command(program, args...)
		child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
		return child, child.Start()
	}
	child, err := start(args[0], args[1:]...)
	if errors.Is(err, syscall.ENOEXEC) {
		return start("sh", append([]string{"--", child.Path}, args[1:]...)...)
	}
	return child, err
}

func runCommand(cmd *cobra.Command, args []string, signals <-chan os.Signal, started func(pid int)) exitStatus {
	select {
	case received := <-signals:
		number, _ := received.(syscall.Signal)
		return exitBySignal + exitStatus(number) // It came before there was a command to pass it to.
	default:
	}
	child, err := startCommand(cmd, args)
	if err != nil {
		say(cmd.ErrOrStderr(), "error: %v", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound
		}
		return exitCannotRun
	}
	started(child.Process.Pid)
	go func() {
		for received := range signals {
			// Some programs take a second Ctrl-C as an order to stop without cleaning up.
			if !sentByTerminal(received) {
				_ = child.Process.Signal(received) // It may have ended.
			}
		}
	}()
	_ = child.Wait() // ProcessState has the result.
	if status, _ := child.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitBySignal + exitStatus(status.Signal())
	}
	return exitStatus(child.ProcessState.ExitCode())
}
