package jsonscan

// A Node says what is wanted of one JSON value and how to store it in a T.
// A value of a type that the node has no field for is skipped.
type Node[T any] struct {
	// Fields holds the wanted members of an object. OtherField may choose a node for the rest.
	Fields     map[string]*Node[T]
	OtherField func(t *T, key []byte) *Node[T]
	// Each is the node for the elements of an array.
	Each *Node[T]
	// Begin and End bracket an object or array that Fields or Each asks for.
	Begin, End func(t *T)
	// String gets a string's text, cut at [MaxString] bytes and valid only during the call.
	String func(t *T, text []byte)
	// Pieces gets a string of any length as it arrives, with its escapes as written.
	Pieces func(t *T, raw []byte)
	// Raw gets, in pieces, any value that Fields and Each do not ask for: a string as Pieces does,
	// and the rest as written but for white space between tokens. RawEnd, which it needs, follows each value.
	Raw    func(t *T, raw []byte)
	RawEnd func(t *T)
	// Int gets a whole number.
	Int func(t *T, n int64)
	// Mismatch is told of an object or array that is skipped and, beside Int, of any other number or a boolean.
	Mismatch func(t *T)

	// byLength is Fields again. Keys mostly differ in length, and comparing one is quicker than hashing it.
	byLength [32][]field[T]
}

type field[T any] struct {
	key  string
	node *Node[T]
}

// A Schema is a tree of nodes that is ready for a [Scanner].
type Schema[T any] struct{ root *Node[T] }

// Compile readies a tree of nodes. Trees may share nodes.
func Compile[T any](root *Node[T]) Schema[T] {
	root.index()
	return Schema[T]{root}
}

func (n *Node[T]) index() {
	if n == nil {
		return
	}
	clear(n.byLength[:])
	for key, node := range n.Fields {
		same := &n.byLength[len(key)%len(n.byLength)]
		*same = append(*same, field[T]{key, node})
		node.index()
	}
	n.Each.index()
}
