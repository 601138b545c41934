package cli

import "github.com/spf13/cobra"

// Commands returns the command tree, to be described and not run. The man pages
// are made from it by a program of their own, which keeps their libraries out of this one.
func Commands() *cobra.Command { return newRoot(&console{}) }
