package suite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Find returns the scenarios that paths name, each once. A folder, which may be written
// as go test's "folder/...", gives the .yaml and .yml files at any depth that are not hidden.
// Anything else is taken as a scenario's name.
func Find(paths []string) ([]string, error) {
	var found []string
	seen := map[string]bool{}
	for _, path := range paths {
		if folder, ok := strings.CutSuffix(path, "/..."); ok {
			path = folder + "/"
		}
		files := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if files, err = findIn(path); err != nil {
				return nil, err
			}
		}
		for _, file := range files {
			if !seen[filepath.Clean(file)] {
				found = append(found, file)
				seen[filepath.Clean(file)] = true
			}
		}
	}
	return found, nil
}

func findIn(folder string) (files []string, err error) {
	root := folder + string(filepath.Separator) // which follows a link
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		kind := strings.ToLower(filepath.Ext(path))
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && (kind == ".yaml" || kind == ".yml") {
			files = append(files, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .yaml or .yml file; name a folder of scenarios", folder)
	}
	return files, err
}
