//go:build unix

package cluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// supervisor ends the server's processes when planguard ends, however it ends.
//
// It is a shell that leads their process group and reads a pipe from
// planguard. The kernel closes that pipe even after SIGKILL, and the shell then
// sends its group SIGQUIT, PostgreSQL's immediate shutdown. A group's number
// cannot be reused while its leader lives, and the terminal's Ctrl-C does not
// reach it, so the server outlives an interrupt just long enough for Close.
type supervisor struct {
	shell *exec.Cmd
	pipe  io.Closer
}

func newSupervisor() (*supervisor, error) {
	shell := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM; read -r line; kill -s QUIT 0`)
	shell.Dir, shell.Env = "/", []string{}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	return &supervisor{shell: shell, pipe: pipe}, nil
}

// start runs cmd in the supervisor's group. The child joins the group before it
// lets go of its copy of the pipe, so there is no moment at which it could outlive planguard.
func (s *supervisor) start(cmd *exec.Cmd, as account) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.shell.Process.Pid, Credential: as.credential}
	err := cmd.Start()
	if err != nil && as.credential != nil {
		return fmt.Errorf("PostgreSQL does not run as root, and running it as %s failed: %w", as.name, err)
	}
	return err
}

// release ends the supervised processes and the supervisor.
func (s *supervisor) release() {
	_ = syscall.Kill(-s.shell.Process.Pid, syscall.SIGQUIT) // in case the shell was killed
	_ = s.pipe.Close()
	_ = s.shell.Wait()
}

func (c *Cluster) spawnServer(args []string) (*process, error) { return c.spawn("postgres", args...) }

func (*Cluster) requestShutdown(server *process) error { return server.Signal(syscall.SIGINT) }

// systemSettings keeps shared memory in the data folder, since /dev/shm is
// small in containers and is not swept.
func systemSettings() []string { return []string{"dynamic_shared_memory_type=mmap"} }

func tempDirs() []string { return []string{os.TempDir(), "/tmp", "/var/tmp"} }
