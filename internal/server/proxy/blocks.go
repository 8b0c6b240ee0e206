package proxy

import (
	"io"
	"sync"
)

// blockSize is held by each open stream. It is half of ReverseProxy's default, and one TLS record.
const blockSize = 16 << 10

// A blockPool is an httputil.BufferPool.
type blockPool struct{ pool sync.Pool }

// spareBlocks serves every body that the proxy holds, so that large requests make no garbage.
var spareBlocks blockPool

func (b *blockPool) Get() []byte {
	if block, ok := b.pool.Get().(*[blockSize]byte); ok {
		return block[:]
	}
	return make([]byte, blockSize)
}

func (b *blockPool) Put(block []byte) { b.pool.Put((*[blockSize]byte)(block[:blockSize])) }

// A blockList is bytes in blocks from spareBlocks. All but the last are full.
type blockList [][]byte

func (l *blockList) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(*l) == 0 || len((*l)[len(*l)-1]) == blockSize {
			*l = append(*l, spareBlocks.Get()[:0])
		}
		last := &(*l)[len(*l)-1]
		n := min(len(rest), blockSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

// room is the memory that the list takes.
func (l blockList) room() int { return len(l) * blockSize }

func (l blockList) free() {
	for _, block := range l {
		spareBlocks.Put(block)
	}
}

// copyThroughBlock is io.Copy without its allocation.
func copyThroughBlock(to io.Writer, from io.Reader) (int64, error) {
	block := spareBlocks.Get()
	defer spareBlocks.Put(block)
	return io.CopyBuffer(struct{ io.Writer }{to}, from, block)
}
