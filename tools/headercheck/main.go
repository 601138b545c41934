// Command headercheck reports side effects in the headers of if and switch
// statements, where a reader easily misses them. A header may declare variables
// with :=. Any other statement belongs on a line of its own.
//
// Usage:
//
//	headercheck FILE...
//
// It only parses the files, so it also covers those for other operating systems.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

func main() {
	failed := false
	for _, path := range os.Args[1:] {
		problems, err := check(path)
		if err != nil {
			problems = []string{err.Error()}
		}
		for _, problem := range problems {
			fmt.Fprintln(os.Stderr, problem)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

// check returns a message for each offending header in the file.
func check(path string) ([]string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var problems []string
	for node := range ast.Preorder(file) {
		statement := initStatement(node)
		if statement != nil && !isDeclaration(statement) {
			position := files.Position(statement.Pos())
			problems = append(problems, position.String()+": move this statement out of the if or switch header")
		}
	}
	return problems, nil
}

// initStatement returns the statement before the semicolon in an if or switch header, or nil.
func initStatement(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	case *ast.TypeSwitchStmt:
		return node.Init
	}
	return nil
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
