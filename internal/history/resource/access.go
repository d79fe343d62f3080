package resource

// Access says which kinds of a running cluster can be read, by their names in a Key. A kind that is in neither map has not
// been asked for, or has not answered yet. A name that two API groups share can be in both.
type Access struct {
	Listed map[string]bool
	// Refused has the error of each kind that cannot be listed.
	Refused map[string]error
}
