package main

import (
	"os"
	"os/signal"
	"syscall"

	"receipts/internal/files"
)

// handleInterrupts leaves no temporary file and no unsealed line behind when the
// program is interrupted. A command that sets a.windDown gets one interrupt to finish by itself.
func (a *app) handleInterrupts() {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// With this a closed pipe is an error from Write, and deferred calls run.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		for received := range signals {
			if finish := a.windDown.Swap(nil); finish != nil {
				(*finish)()
				continue
			}
			if log := a.appending.Load(); log != nil {
				_ = log.Abandon() // if it fails, the next append sets the lines aside
			}
			files.Abandon()
			os.Exit(128 + int(received.(syscall.Signal)))
		}
	}()
}
