//go:build !linux

package rig

import "syscall"

// childAttributes lets the package compile where it cannot run.
func childAttributes() *syscall.SysProcAttr { return nil }
