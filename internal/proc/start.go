package proc

import (
	"os/exec"
	"runtime"
	"sync"
)

// maxStarters bounds the threads that start commands.
const maxStarters = 4

// starters run functions on threads that last as long as this process. The parent-death
// signal is sent when the thread that started the child exits, so it needs such a thread.
// A thread for each command would count against the process limit.
var starters = sync.OnceValue(func() chan<- func() {
	tasks := make(chan func())
	for range min(runtime.GOMAXPROCS(0), maxStarters) {
		go func() {
			runtime.LockOSThread()
			for task := range tasks {
				task()
			}
		}()
	}
	return tasks
})

// Start starts a command that the kernel kills if this process dies. Its
// SysProcAttr must be set. If the command starts, Start calls started
// before it returns.
func Start(cmd *exec.Cmd, started func()) error {
	dieWithThread(cmd.SysProcAttr)
	result := make(chan error, 1)
	starters() <- func() {
		err := cmd.Start()
		if err == nil {
			started()
		}
		result <- err
	}
	return <-result
}

// Wait is cmd.Wait, but holds no thread while the command runs.
func Wait(cmd *exec.Cmd) error {
	waitForExit(cmd.Process.Pid)
	return cmd.Wait()
}
