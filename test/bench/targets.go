package main

import (
	"fmt"
	"strconv"
)

// target is what the plugin's figure in a case should be.
type target struct {
	heading, text string
	// check does not know the answer if the other figure has not been measured.
	check func(plugin *figure, all results) (measured string, holds, known bool)
}

func targets() []target {
	return []target{
		faster(single+firstRun, 1, byHelm4),
		faster(single+firstRun, 1, byHelm3),
		nearLimit(single+firstRun, 1.2, single+firstRun),
		faster(single+rerun, 3, byHelm3),
		nearLimit(chains+firstRun, 1.1, chains+firstRun),
		faster(chains+rerun, 10, byTofu),
		nearLimit(index+firstRun, 1.15, chains+firstRun),
		faster(index+rerun, 50, byHelmfile),
		under(index+firstRun, 100),
		under(index+rerun, 100),
		faster(tillerStatus, 1, byGetAll),
		// The cluster itself slows down as it fills, so the limit is the measure of this work.
		nearLimit(many+firstRun, 1.15, many+firstRun),
		grows(many+rerun, 10, chains+rerun),
		grows(largeIndex+firstRun, 10, index+firstRun),
		grows(largeIndex+rerun, 10, index+rerun),
		grows(oldRelease, 1.1, newRelease),
		under(manyEnvironments, 400),
		// Five times the work, and a tenth for noise.
		grows(manyEnvironments, 5.5, fewEnvironments),
		// A hundredth more is for the inventory, the record, the Lease and discovery.
		requests(manyObjects+firstRun, 2*manifestObjects*101/100),
		faster(manyObjects+firstRun, 1, byKubectlAlone),
		requests(manyObjects+rerun, 59),
		faster(manyObjects+rerun, 10, byKubectlAlone),
		requests(manyObjects+destroy, manifestObjects*3/2),
		under(manyObjects+destroy, 200),
		requests(oneChange, 49),
		faster(oneChange, 5, byHelm4),
		faster(platform+firstRun, 3, byHelmfile),
		faster(platform+rerun, 20, byHelmfile),
		under(platform+rerun, 200),
		faster(platform+planOfBump, 3, byHelmfile),
		under(platform+planOfBump, 200),
		near(kustomization+rerun, 1.3, kustomization+rerun, byKustomize),
	}
}

// against makes a target that compares with one other figure.
func against(heading, text, otherHeading, otherName string, compare func(plugin, other *figure) (string, bool)) target {
	return target{heading, text, func(plugin *figure, all results) (string, bool, bool) {
		other := all.of(otherHeading, otherName)
		if other == nil {
			return "", false, false
		}
		measured, holds := compare(plugin, other)
		return measured, holds, true
	}}
}

func faster(heading string, factor float64, peer string) target {
	return against(
		heading,
		fmt.Sprintf("at least %gx as fast as %s", factor, peer),
		heading,
		peer,
		func(plugin, other *figure) (string, bool) {
			ratio := other.seconds() / plugin.seconds()
			return fmt.Sprintf("%.3gx", ratio), ratio >= factor
		},
	)
}

func nearLimit(heading string, factor float64, limitHeading string) target {
	return near(heading, factor, limitHeading, byLimit)
}

func near(heading string, factor float64, otherHeading, other string) target {
	return against(
		heading,
		fmt.Sprintf("within %gx of %s", factor, other),
		otherHeading,
		other,
		func(plugin, other *figure) (string, bool) {
			ratio := plugin.seconds() / other.seconds()
			return fmt.Sprintf("%.2fx", ratio), ratio <= factor
		},
	)
}

func grows(heading string, factor float64, smaller string) target {
	return against(
		heading,
		fmt.Sprintf("time and memory within %gx of: %s", factor, smaller),
		smaller,
		byPlugin,
		func(plugin, other *figure) (string, bool) {
			time, memory := plugin.seconds()/other.seconds(), plugin.mebibytes()/other.mebibytes()
			return fmt.Sprintf("%.2fx, %.2fx", time, memory), max(time, memory) <= factor
		},
	)
}

func under(heading string, mebibytes float64) target {
	return target{heading, fmt.Sprintf("under %g MiB", mebibytes), func(plugin *figure, _ results) (string, bool, bool) {
		return fmt.Sprintf("%.0f MiB", plugin.mebibytes()), plugin.mebibytes() < mebibytes, true
	}}
}

func requests(heading string, most int) target {
	return target{heading, fmt.Sprintf("at most %d requests", most), func(plugin *figure, _ results) (string, bool, bool) {
		return strconv.Itoa(plugin.requests()), plugin.requests() <= most, plugin.requests() > 0
	}}
}
