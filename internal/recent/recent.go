// Package recent remembers the latest keys in bounded memory.
package recent

// A Map holds at least its Size latest entries, and at most twice as many, by 64-bit hashes of their keys.
// It can be saved with encoding/gob, and is not safe for concurrent use.
type Map[V any] struct {
	Size         int
	Newer, Older map[uint64]V
}

// hash is FNV-1a, which is the same in every process.
func hash(key string) uint64 {
	sum := uint64(14695981039346656037)
	for i := range len(key) {
		sum = (sum ^ uint64(key[i])) * 1099511628211
	}
	return sum
}

// Put sets a key's value.
func (m *Map[V]) Put(key string, value V) {
	if m.Newer == nil || len(m.Newer) >= m.Size {
		m.Newer, m.Older = map[uint64]V{}, m.Newer
	}
	m.Newer[hash(key)] = value
}

// Get returns a key's value, if it is still remembered.
func (m *Map[V]) Get(key string) (value V, ok bool) {
	if value, ok = m.Newer[hash(key)]; !ok {
		value, ok = m.Older[hash(key)]
	}
	return value, ok
}

// Has reports whether a key is remembered.
func (m *Map[V]) Has(key string) bool {
	_, ok := m.Get(key)
	return ok
}

// Delete forgets a key.
func (m *Map[V]) Delete(key string) {
	delete(m.Newer, hash(key))
	delete(m.Older, hash(key))
}
