package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// supervisor is a job object. Windows ends its processes when its one handle
// closes, as it does when planguard ends for any reason.
type supervisor struct{ job windows.Handle }

func newSupervisor() (*supervisor, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return &supervisor{job}, nil
}

func (s *supervisor) start(cmd *exec.Cmd, _ account) error {
	// A console of its own keeps Ctrl-C from the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	if err := cmd.Start(); err != nil {
		return err
	}
	var assigned error
	err := cmd.Process.WithHandle(func(handle uintptr) { assigned = windows.AssignProcessToJobObject(s.job, windows.Handle(handle)) })
	if err = errors.Join(err, assigned); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func (s *supervisor) release() { _ = windows.CloseHandle(s.job) }

// spawnServer goes through pg_ctl, which sheds the administrator's rights that
// the server refuses to run with.
func (c *Cluster) spawnServer(args []string) (*process, error) {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = `"` + strings.ReplaceAll(arg, `"`, "") + `"`
	}
	starter, err := c.spawn("pg_ctl", "start", "--wait", "--pgdata", c.Folder.DataDir(), "--options", strings.Join(quoted, " "))
	if err != nil {
		return nil, err
	}
	if <-starter.done; starter.err != nil {
		return starter, nil
	}
	text, err := c.Folder.ReadData("postmaster.pid")
	if err != nil {
		return nil, err
	}
	line, _, _ := bytes.Cut(text, []byte("\n"))
	pid, err := strconv.Atoi(string(bytes.TrimSpace(line)))
	if err != nil {
		return nil, err
	}
	server, err := os.FindProcess(pid)
	if err != nil {
		return nil, err
	}
	return watch(server, func() error {
		state, err := server.Wait()
		if err == nil && !state.Success() {
			err = fmt.Errorf("%v", state)
		}
		return err
	}), nil
}

func (c *Cluster) requestShutdown(server *process) error {
	return exec.Command(c.programs.Program("pg_ctl"), "kill", "INT", strconv.Itoa(server.Pid)).Run()
}

func systemSettings() []string { return nil }

// tempDirs has no shared fallback: the socket is as private as the user's own
// temporary folder, whose access list it inherits.
func tempDirs() []string { return []string{os.TempDir()} }

// account is always the user running planguard.
type account struct{}

func serverAccount() (account, error)                     { return account{}, nil }
func (account) own(*os.File) error                        { return nil }
func (account) letThrough(string) error                   { return nil }
func (account) canEnter(string) bool                      { return true }
func (account) runnableBin(bin, _ string) (string, error) { return bin, nil }
func ownedByUs(fs.FileInfo) bool                          { return true }
