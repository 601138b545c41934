package cli

import "github.com/spf13/cobra"

// Commands returns the command tree, for generating the man pages. A separate
// program does that, so that this binary does not need its libraries.
func Commands() *cobra.Command { return newRoot(&console{}) }
