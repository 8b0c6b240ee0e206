package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/flags.md")

const referenceHead = `# Flags

<!-- Written by "make generate" from cmd/exporter. -->

Each flag is also a variable, unless its row says otherwise: ` + "`--storage.path` is `STOPSCOPE_STORAGE_PATH`" + `.
A list takes commas, or the flag again.
`

func reference() string {
	page := referenceHead
	// firstIn names the command under which a flag was described.
	firstIn := map[string]string{}
	for _, command := range newParser(&commandLine{}).Model.Leaves(true) {
		name := strings.TrimPrefix(command.FullPath(), "exporter ")
		page += fmt.Sprintf("\n## %s\n\n%s\n", name, command.Help)
		rows, shared := "", ""
		for _, argument := range command.Positional {
			rows += fmt.Sprintf("| `%s` | | %s |\n", strings.ToUpper(argument.Name), argument.Help)
		}
		for _, f := range command.Flags {
			if row := flagRow(f); firstIn[row] == "" {
				rows, firstIn[row] = rows+row, name
			} else {
				shared += ", `--" + f.Name + "`"
			}
		}
		if rows != "" {
			page += "\n| Flag | Default | Meaning |\n|---|---|---|\n" + rows
		}
		if shared != "" {
			page += "\nAs above: " + shared[len(", "):] + ".\n"
		}
	}
	return page
}

func flagRow(f *kong.Flag) string {
	name, value, help := "--"+f.Name, "", strings.NewReplacer("|", `\|`, "*", `\*`).Replace(f.Help)
	if f.PlaceHolder != "" {
		name += "=" + f.PlaceHolder
	}
	if f.Required {
		value = "required"
	} else if f.Default != "" {
		value = "`" + f.Default + "`"
	}
	switch usual := "STOPSCOPE_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(f.Name)); {
	case len(f.Envs) == 0 || f.Envs[0] == "-":
		help += " It has no variable."
	case f.Envs[0] != usual:
		help += " Its variable is `" + f.Envs[0] + "`."
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, value, help)
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/flags.md"
	if *update {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	committed, err := os.ReadFile(path)
	if diff := cmp.Diff(reference(), string(committed)); diff != "" || err != nil {
		t.Errorf("%s is stale; run make generate: %v\n%s", path, err, diff)
	}
}
