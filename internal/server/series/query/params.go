package query

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/server/host/limits"
)

// maxSeconds is the year 2223. It keeps every difference of two times within a Duration.
const maxSeconds = 8e9

func timeParam(r *http.Request, name string, fallback time.Time) (time.Time, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if t, dateErr := time.Parse(time.RFC3339Nano, text); dateErr == nil {
		seconds, err = float64(t.UnixMilli())/1000, nil
	}
	if err != nil || !(seconds >= 0 && seconds <= maxSeconds) {
		return time.Time{}, badData{fmt.Errorf("%s: %.40q is not a Unix or RFC 3339 time from 1970 to 2222", name, text)}
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))), nil
}

func durationParam(r *http.Request, name string, fallback time.Duration) (time.Duration, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if d, unitErr := model.ParseDuration(text); unitErr == nil {
		seconds, err = time.Duration(d).Seconds(), nil
	}
	if err != nil || !(seconds >= 0.001 && seconds <= maxSeconds) {
		return 0, badData{fmt.Errorf("%s: %.40q is not a duration of 1ms or more", name, text)}
	}
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond, nil
}

func limitParam(r *http.Request) (int, error) {
	text := r.FormValue("limit")
	if text == "" || text == "0" {
		return limits.MaxLabelResults, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 0 {
		return 0, badData{fmt.Errorf("limit: %.40q is not a count", text)}
	}
	return min(limit, limits.MaxLabelResults), nil
}
