// Keeps Go's runtime busy too: goroutines, stack growth, allocation and collection.
package main

import (
	"encoding/json"
	"sort"
	"strconv"
)

func work(done chan<- int) {
	counts := map[string]int{}
	for i := 0; i < 20000; i++ {
		counts[strconv.Itoa(i*7919%10007)]++
	}
	text, _ := json.Marshal(counts)
	sort.Slice(text, func(a, b int) bool { return text[a] < text[b] })
	done <- len(text)
}

func main() {
	done := make(chan int)
	for {
		go work(done)
		<-done
	}
}
