//go:build linux

// Init is the first process of an emulated machine. It runs each line of /commands,
// prints whether all succeeded, and turns the machine off.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func runCommands() error {
	text, err := os.ReadFile("/commands")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		command := exec.Command(words[0], words[1:]...)
		command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	return nil
}

func main() {
	if os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "init turns the machine off, so it runs only as process 1")
		os.Exit(2)
	}
	fmt.Println("init: started")
	if err := runCommands(); err != nil {
		fmt.Println("init: failed:", err)
	} else {
		fmt.Println("init: passed")
	}
	time.Sleep(time.Second) // lets the serial port drain
	fmt.Println(syscall.Reboot(syscall.LINUX_REBOOT_CMD_POWER_OFF))
}
