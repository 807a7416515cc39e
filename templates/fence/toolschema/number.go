package toolschema

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// CanonicalNumber returns the spelling in which a JSON number is both checked and sent.
// A whole number is never rounded, and any other becomes the nearest float64.
// It reports false for a number that the validator cannot hold: one beyond
// the range of a float64, or a whole one that needs more than 64 bits of digits.
func CanonicalNumber(text string) (string, bool) {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(integer, 10), true
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return "", false
	}
	if float == 0 {
		return "0", true
	}
	whole, isWhole := wholeDigits(text)
	if isWhole && fits64Bits(whole) {
		return whole, true
	}
	rounded := formatFloat(float)
	if roundedWhole, _ := wholeDigits(rounded); isWhole && roundedWhole != whole {
		return "", false
	}
	return rounded, true
}

// IsWhole reports whether a number in canonical form is an integer.
func IsWhole(canonical string) bool {
	_, isWhole := wholeDigits(canonical)
	return isWhole
}

// maxWholeDigits is the length of the largest float64.
const maxWholeDigits = 309

// wholeDigits spells out a number such as 1.20e3, if it is whole.
func wholeDigits(text string) (string, bool) {
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(text), "e")
	exponent, _ := strconv.ParseInt(exponentText, 10, 32) // Zero if there is none, and the nearest if it is out of range.
	unsigned, isNegative := strings.CutPrefix(mantissa, "-")
	integer, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimLeft(integer+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0", true
	}
	zeros := exponent - int64(len(fraction)) + int64(len(digits)-len(significant))
	if zeros < 0 || zeros > maxWholeDigits {
		return "", false
	}
	whole := significant + strings.Repeat("0", int(zeros))
	if isNegative {
		whole = "-" + whole
	}
	return whole, true
}

func fits64Bits(whole string) bool {
	_, signedErr := strconv.ParseInt(whole, 10, 64)
	_, unsignedErr := strconv.ParseUint(whole, 10, 64)
	return signedErr == nil || unsignedErr == nil
}

// formatFloat uses an exponent where JavaScript does, so that 1e308 stays short.
func formatFloat(float float64) string {
	if size := math.Abs(float); size < 1e-6 || size >= 1e21 {
		return strconv.FormatFloat(float, 'e', -1, 64)
	}
	return strconv.FormatFloat(float, 'f', -1, 64)
}

// nativeNumber returns an int64, a uint64 or a float64, since the validator takes a json.Number for a string.
func nativeNumber(text string) any {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer
	}
	if whole, isWhole := wholeDigits(text); isWhole {
		if integer, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return integer
		}
		if integer, err := strconv.ParseUint(whole, 10, 64); err == nil {
			return integer
		}
	}
	float, _ := strconv.ParseFloat(text, 64) // An infinity is clamped below.
	return max(-math.MaxFloat64, min(float, math.MaxFloat64))
}

// floatBound returns a bound as the float64 that the validator needs. If that rounds
// a whole number inward, it gives the next one outward, so that no valid value is refused.
func floatBound(text string, outward int) *float64 {
	float, _ := strconv.ParseFloat(text, 64) // Parse has checked it.
	if whole, isWhole := wholeDigits(text); isWhole && fits64Bits(whole) {
		exact, _ := new(big.Rat).SetString(whole)
		if exact.Cmp(new(big.Rat).SetFloat64(float)) == outward {
			float = math.Nextafter(float, math.Inf(outward))
		}
	}
	return &float
}
