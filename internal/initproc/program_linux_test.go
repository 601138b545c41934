package initproc_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/initproc"
)

const programVariable = "INITPROC_TEST_PROGRAM"

// TestMain lets the test binary double as a program with the same main as sidereal.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(programVariable) == "":
		m.Run()
	case os.Getpid() == 1:
		code, err := initproc.Supervise()
		if err != nil {
			fmt.Println(err)
		}
		os.Exit(code)
	default:
		program()
	}
}

// program prints the signals that it gets, and obeys the lines of its input.
func program() {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for received := range signals {
			fmt.Println(received)
		}
	}()
	fmt.Printf("parent %d, arguments %q\n", os.Getppid(), os.Args[1:])
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		order, argument, _ := strings.Cut(input.Text(), " ")
		n, _ := strconv.Atoi(argument)
		switch order {
		case "exit":
			os.Exit(n)
		case "signal-init":
			_ = syscall.Kill(1, syscall.Signal(n))
		case "signal-self":
			_ = syscall.Kill(os.Getpid(), syscall.Signal(n))
		case "orphans":
			fmt.Println(leaveOrphans(n))
		}
	}
}

// leaveOrphans runs commands that each leave a child, and waits for the process table to empty.
func leaveOrphans(n int) string {
	for range n {
		var exit *exec.ExitError
		if err := exec.Command("sh", "-c", "sleep 0.01 & exit 3").Run(); !errors.As(err, &exit) || exit.ExitCode() != 3 {
			return fmt.Sprint("lost an exit status: ", err)
		}
	}
	for {
		if processes, _ := filepath.Glob("/proc/[0-9]*"); len(processes) == 2 {
			return "all reaped"
		}
		time.Sleep(10 * time.Millisecond)
	}
}
