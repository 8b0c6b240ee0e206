package modelname

import "strings"

// IsClaude reports whether an id, in any gateway's spelling, names a Claude model.
func IsClaude(id string) bool { return strings.Contains(strings.ToLower(id), "claude") }

// IsOtherVendorOnBedrock reports whether a Bedrock id cannot be Claude's.
// Ids are VENDOR.NAME. An ARN that names no vendor may well be Claude, unless the customer brought the model.
func IsOtherVendorOnBedrock(id string) bool {
	return strings.Contains(id, ".") && !strings.Contains(id, "anthropic.") ||
		strings.Contains(id, ":imported-model/") || strings.Contains(id, ":sagemaker:")
}

// IsRegionalOnBedrock reports whether an id is Bedrock's, and for other than its global endpoint.
// An application profile's ARN does not say.
func IsRegionalOnBedrock(id string) bool {
	id = id[strings.LastIndexByte(id, '/')+1:]
	return strings.Contains(id, "anthropic.") && !strings.HasPrefix(id, "global.")
}

// IsOnGovCloud reports whether a Bedrock id or ARN is one of AWS GovCloud.
func IsOnGovCloud(id string) bool {
	return strings.Contains(id, "us-gov.") || strings.Contains(id, "arn:aws-us-gov:")
}

// fastSuffix is how OpenRouter's ids ask for fast mode.
const fastSuffix = "-fast"

// IsFast reports whether an id names a model in fast mode. An alias such as claude-fast does not.
func IsFast(id string) bool {
	return strings.Contains(id, fastSuffix) && IsClaude(id) && !strings.Contains(Family(id), fastSuffix)
}
