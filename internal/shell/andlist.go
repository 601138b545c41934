package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// AndList is a list of the form a && b.
type AndList struct {
	// Line is the line of the script on which the list starts, counted from 1.
	Line int
	// Left is the text before the list's last &&.
	Left string
}

// UncheckedAndLists finds each a && b where the script continues after a has failed,
// even though errexit is on. options are those that the shell starts with.
// It leaves out a list that starts with a test, and one whose status is read next.
func (s *Script) UncheckedAndLists(options Options) []AndList {
	if !strings.Contains(s.text, "&&") {
		return nil
	}
	finder := andListFinder{text: s.text, options: options}
	finder.statements(s.file.Stmts, false)
	return finder.found
}

type andListFinder struct {
	text    string
	options Options
	found   []AndList
}

// statements searches a sequence of statements. followed is true if a later command overwrites the
// exit status of the last one.
func (f *andListFinder) statements(stmts []*syntax.Stmt, followed bool) {
	for i, stmt := range stmts {
		if i < len(stmts)-1 {
			f.statement(stmt, !readsStatus(stmts[i+1]))
		} else {
			f.statement(stmt, followed)
		}
	}
}

func (f *andListFinder) statement(stmt *syntax.Stmt, followed bool) {
	if stmt.Negated || stmt.Background {
		return
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		f.binary(cmd, followed)
	case *syntax.Block:
		f.statements(cmd.Stmts, followed)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			f.statements(branch.Then, followed)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			f.statements(item.Stmts, followed)
		}
	case *syntax.ForClause:
		f.statements(cmd.Do, true)
	case *syntax.WhileClause:
		f.statements(cmd.Do, true)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			f.statement(cmd.Stmt, followed)
		}
	case *syntax.Subshell:
		f.nested(cmd.Stmts...)
	case *syntax.FuncDecl:
		f.nested(cmd.Body)
	case *syntax.CallExpr:
		f.call(cmd)
	}
}

// nested searches the body of a subshell or function. errexit does check the status of its last statement.
func (f *andListFinder) nested(stmts ...*syntax.Stmt) {
	outer := f.options
	f.statements(stmts, false)
	f.options = outer
}

func (f *andListFinder) binary(cmd *syntax.BinaryCmd, followed bool) {
	if isPipe(cmd) {
		f.nested(cmd.X)
		f.nested(cmd.Y)
		return
	}
	if cmd.Op == syntax.AndStmt && followed && f.options.Errexit && !startsWithTest(cmd.X) {
		left := f.text[cmd.Pos().Offset():cmd.OpPos.Offset()]
		f.found = append(f.found, AndList{Line: int(cmd.Pos().Line()), Left: strings.TrimRight(left, " \t\n\\")})
	}
	f.statement(cmd.Y, followed)
}

func (f *andListFinder) call(call *syntax.CallExpr) {
	if args := arguments(call); len(args) > 0 && args[0] == "set" {
		f.options.Read(args[1:])
	}
	syntax.Walk(call, func(node syntax.Node) bool {
		substitution, ok := node.(*syntax.CmdSubst)
		if ok {
			f.nested(substitution.Stmts...)
		}
		return !ok
	})
}

// startsWithTest reports whether the first command of a list is used as a condition.
func startsWithTest(stmt *syntax.Stmt) bool {
	if stmt.Negated {
		return true
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return startsWithTest(cmd.Y)
		}
		return startsWithTest(cmd.X)
	case *syntax.Block:
		return len(cmd.Stmts) == 1 && startsWithTest(cmd.Stmts[0])
	case *syntax.Subshell:
		return len(cmd.Stmts) == 1 && startsWithTest(cmd.Stmts[0])
	case *syntax.CallExpr:
		return isTest(arguments(cmd))
	}
	return false
}

func isTest(args []string) bool {
	if len(args) == 0 {
		return false
	}
	switch path.Base(args[0]) {
	case "test", "[", "[[", "type", "which":
		return true
	case "command":
		return hasOption(args, "v")
	case "cmp":
		return hasOption(args, "s")
	}
	return isQuietGrep(args)
}

// readsStatus reports whether a statement uses the status of the one before it.
func readsStatus(stmt *syntax.Stmt) bool {
	var first syntax.Node = stmt
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return readsStatus(cmd.X)
	case *syntax.IfClause:
		return len(cmd.Cond) > 0 && readsStatus(cmd.Cond[0])
	case *syntax.CaseClause:
		first = cmd.Word
	case *syntax.CallExpr:
		args := arguments(cmd)
		if len(args) == 1 && (args[0] == "exit" || args[0] == "return") {
			return true
		}
		if isPrint(args) {
			return false // Printing the status does not fail the script.
		}
	case *syntax.DeclClause, *syntax.TestClause, *syntax.ArithmCmd:
	default:
		return false
	}
	for expansion := range nodes[*syntax.ParamExp](first) {
		if expansion.Param != nil && expansion.Param.Value == "?" {
			return true
		}
	}
	return false
}
