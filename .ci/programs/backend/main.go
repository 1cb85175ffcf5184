// Backend prints the name of the automatic backend.
package main

import (
	"fmt"
	"log"

	"github.com/boostvi/boostvi/kernels"
)

func main() {
	backend, err := kernels.Default()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(backend.Name())
}
