package highs

// CheckedVersions lets a test disown the installed library.
var CheckedVersions = &checkedVersions
