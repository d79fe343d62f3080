package logs

import "github.com/bootreport/bootreport/internal/input/manifest"

func (r *reader) objectScanner() *manifest.Scanner {
	objects := r.opts.Objects
	return &manifest.Scanner{
		Wants: func(kind string) bool { return objects != nil && objects.Wants(kind) },
		Visit: func(item *manifest.Item) error {
			if objects == nil {
				return nil
			}
			r.beside.note(item)
			used, err := objects.AddObject(item)
			r.outcome.sawWorkloads(used)
			return err
		},
	}
}
