package result

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// SeedKey is the swept key that repeats a setting, where the others change it.
const SeedKey = "seed"

// Margin returns half the width of the 95% confidence interval of a mean, by Student's t.
func Margin(samples []float64) float64 {
	n := float64(len(samples))
	if n < 2 {
		return 0
	}
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return t * stat.StdErr(stat.StdDev(samples, nil), n)
}

// Margin returns that of the row's figure, if it is a mean over seeds, and else 0.
func (o Objective) Margin(r *Row) Time {
	samples := make([]float64, len(r.PerSeed))
	for i := range samples {
		samples[i] = float64(o.Of(&r.PerSeed[i]))
	}
	return Time(math.Round(Margin(samples)))
}

// Ties tells whether two rows are equal to the nanosecond, or are means whose
// differences, seed by seed, have a confidence interval that holds zero.
func (o Objective) Ties(a, b *Row) bool {
	if nanos(o.Of(a)) == nanos(o.Of(b)) {
		return true
	}
	times := map[string]Time{}
	for i := range a.PerSeed {
		seed, _ := a.PerSeed[i].Swept.lookup(SeedKey)
		times[seed] = o.Of(&a.PerSeed[i])
	}
	var differences []float64
	for i := range b.PerSeed {
		seed, _ := b.PerSeed[i].Swept.lookup(SeedKey)
		if t, ok := times[seed]; ok {
			differences = append(differences, float64(t-o.Of(&b.PerSeed[i])))
		}
	}
	return len(differences) > 1 && math.Abs(stat.Mean(differences, nil)) <= Margin(differences)
}

// WithoutSeed returns the setting that a point repeats.
func (s Settings) WithoutSeed() Settings {
	return slices.DeleteFunc(slices.Clone(s), func(setting Setting) bool { return setting.Key == SeedKey })
}

// Seeds returns the number of seeds that were swept, which is 1 if none were.
func (s *Sweep) Seeds() int {
	if i := slices.IndexFunc(s.Points[0].Swept, func(setting Setting) bool { return setting.Key == SeedKey }); i >= 0 {
		return len(s.Axis(i))
	}
	return 1
}

// Means returns the sweep with one point for each setting, whose rows are means
// over the seeds that gave one. A sweep of one seed is its own mean.
func (s *Sweep) Means() *Sweep {
	if s.Seeds() == 1 {
		return s
	}
	means := &Sweep{Objective: s.Objective, Defaults: meanRows(s.Defaults)}
	for _, repeats := range GroupBy(s.Points, func(r *Run) string { return r.Swept.WithoutSeed().String() }) {
		point := &Run{Swept: repeats[0].Swept.WithoutSeed()}
		for _, run := range repeats {
			point.Rows = append(point.Rows, run.Rows...)
		}
		point.Rows = meanRows(point.Rows)
		means.Points = append(means.Points, point)
	}
	return means
}

// meanRows returns a row for each work.
func meanRows(rows []Row) (means []Row) {
	for _, repeats := range GroupBy(rows, func(r Row) Work { return r.Work() }) {
		mean := repeats[0]
		mean.Swept = mean.Swept.WithoutSeed()
		mean.PerSeed = repeats
		mean.RankTimes = nil
		mean.Samples = nil
		for _, r := range repeats[1:] {
			mean.Avg += r.Avg
			mean.Min += r.Min
			mean.Max += r.Max
			mean.Span += r.Span
			mean.MBPerSecond += r.MBPerSecond
			mean.Verified = mean.Verified && r.Verified
		}
		for _, sum := range []*Time{&mean.Avg, &mean.Min, &mean.Max, &mean.Span} {
			*sum /= Time(len(repeats))
		}
		mean.MBPerSecond /= float64(len(repeats))
		means = append(means, mean)
	}
	return means
}

// Interval gives a time in microseconds, with its margin if it has one.
func Interval(t, margin Time) string {
	if nanos(margin) == 0 {
		return Micros(t)
	}
	return Micros(t) + " ± " + Micros(margin)
}

// Text gives the row's figure in microseconds, with its margin if it is a mean.
func (o Objective) Text(r *Row) string { return Interval(o.Of(r), o.Margin(r)) }
