// Times Trino's Go client, and prints a list of metrics in the format of worker.js.
// The arguments are the port, the query, whether to spool, an unused file name and the number of rounds.
package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

func main() {
	port, query, spooling := os.Args[1], os.Args[2], os.Args[3]
	roundCount, err := strconv.Atoi(os.Args[5])
	exitOnError(err)
	exitOnError(trino.RegisterCustomClient("plain", &http.Client{Transport: &http.Transport{DisableCompression: true}}))
	address := fmt.Sprintf("http://bench@127.0.0.1:%s?custom_client=plain&session_properties=spooling_enabled:%s", port, spooling)
	database, err := sql.Open("trino", address)
	exitOnError(err)

	countRows(database, query)
	var runs []map[string]int64
	for range roundCount {
		startTime, cpuBefore := time.Now(), getCPUMillis()
		rowCount := countRows(database, query)
		runs = append(runs, map[string]int64{
			"rowCount": rowCount,
			"ms":       time.Since(startTime).Milliseconds(),
			"cpuMs":    getCPUMillis() - cpuBefore,
		})
	}
	exitOnError(json.NewEncoder(os.Stdout).Encode(runs))
}

// countRows reads every value of the result.
func countRows(database *sql.DB, query string) int64 {
	rows, err := database.Query(query)
	exitOnError(err)
	defer rows.Close()
	columns, err := rows.Columns()
	exitOnError(err)
	values := make([]any, len(columns))
	for index := range values {
		values[index] = new(any)
	}
	var rowCount int64
	for rows.Next() {
		exitOnError(rows.Scan(values...))
		rowCount++
	}
	exitOnError(rows.Err())
	return rowCount
}

func getCPUMillis() int64 {
	var usage syscall.Rusage
	exitOnError(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
