// Shipping serves the price of a parcel.
package main

import (
	"fmt"
	"log"
	"net/http"
	"strconv"
)

// quote answers ?grams=N with cents: 400, and 100 more for each full kilogram.
func quote(w http.ResponseWriter, r *http.Request) {
	grams, err := strconv.Atoi(r.FormValue("grams"))
	if err != nil || grams <= 0 {
		http.Error(w, "grams must be above 0", http.StatusBadRequest)
		return
	}
	fmt.Fprint(w, 400+grams/1000*100)
}

func main() {
	log.Fatal(http.ListenAndServe("localhost:8081", http.HandlerFunc(quote)))
}
