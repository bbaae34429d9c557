"""What libphonenumber knows of each country's telephone numbers."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate

import phonenumbers
from phonenumbers import PhoneMetadata, PhoneNumber, PhoneNumberDesc, PhoneNumberFormat, ValidationResult

from wildflare.errors import did_you_mean
from wildflare_plugins.detectors._patterns.checksums import plain_digits

_SERVICES = (
    *("fixed_line", "mobile", "toll_free", "premium_rate", "shared_cost"),
    *("personal_number", "voip", "pager", "uan", "voicemail"),
)


class NumberingPlans:
    def __init__(self, regions: Collection[str]) -> None:
        self._shapes = {region: _shape_of(region) for region in regions}

    def international(self, readings: Sequence[str]) -> str:
        """Of these ways to end a number, the first with a country code that is in use, or else could be."""
        if not readings[0].startswith(("+", "00")):
            return ""
        numbers = {written: _parse("+" + plain_digits(written).removeprefix("00")) for written in readings}
        possible = {written: number for written, number in numbers.items() if number and _is_possible(number)}
        valid = (written for written, number in possible.items() if is_in_use(number))
        if readings[0][0] == "0":  # so may any number that is padded with zeros
            return next((written for written in valid if not written.isdigit()), "")
        fallback = next(iter(possible), "")
        return fallback if len(possible) < 2 else next(valid, fallback)

    def is_national(self, written: str) -> bool:
        """Whether it is in use in one of the regions, and broken only where they break it."""
        digits = plain_digits(written)
        for region, shape in self._shapes.items():
            number = shape.fullmatch(digits) and national_number(digits, region)
            if number and is_in_use(number):
                usual = phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL)
                usual_breaks = _breaks(usual) | {len(digits)}
                if digits.endswith(plain_digits(usual)) and _breaks(written) <= usual_breaks:
                    return True
        return False


def is_in_use(number: PhoneNumber) -> bool:
    """What `is_valid_number` says. That tries each service of each of up to 25 regions in turn, twice."""
    digits, code = phonenumbers.national_significant_number(number), number.country_code or 0
    regions = phonenumbers.region_codes_for_country_code(code)
    for region in regions:
        opening, in_use = _patterns_of(code, region)
        if opening and len(regions) > 1:
            if opening.match(digits):
                return bool(in_use.fullmatch(digits))
        elif in_use.fullmatch(digits):
            return True
    return False


@cache
def _patterns_of(code: int, region: str) -> tuple[re.Pattern[str] | None, re.Pattern[str]]:
    """The opening that gives a number to this region, of those that share a code, and its numbers in use."""
    plan = PhoneMetadata.metadata_for_region_or_calling_code(code, region)
    assert plan
    assert plan.general_desc
    services = filter(None, (getattr(plan, service) for service in _SERVICES))
    in_use = "|".join(map(_whole, (service for service in services if service.national_number_pattern)))
    opening = re.compile(plan.leading_digits) if plan.leading_digits else None
    return opening, re.compile(f"(?={_whole(plan.general_desc)})(?:{in_use})")


def _whole(numbers: PhoneNumberDesc) -> str:
    lengths = "|".join(f".{{{length}}}" for length in numbers.possible_length) or ".*"
    return f"(?=(?:{lengths})$)(?:{numbers.national_number_pattern})$"


def _shape_of(region: str) -> re.Pattern[str]:
    """A quick first test, which spares most numbers the parser."""
    plan = PhoneMetadata.metadata_for_region(region)
    if not (plan and plan.general_desc):
        fix = "write 'GB'" if region == "UK" else did_you_mean(region, phonenumbers.SUPPORTED_REGIONS)
        raise ValueError(f"unknown region '{region}'; {fix}")
    return re.compile(f"(?:{plan.national_prefix or ''})?(?:{plan.general_desc.national_number_pattern})")


def national_number(digits: str, region: str) -> PhoneNumber | None:
    """What the parser gives. It is slow, and is needed only where there may be a prefix to take off."""
    code, prefix = _prefixes_of(region)
    is_bare = 2 <= len(digits) <= 17 and not prefix.match(digits)
    return PhoneNumber(code, int(digits)) if is_bare else _parse(digits, region)


@cache
def _prefixes_of(region: str) -> tuple[int | None, re.Pattern[str]]:
    plan = PhoneMetadata.metadata_for_region(region)
    assert plan
    prefixes = ("0", str(plan.country_code), plan.international_prefix, plan.national_prefix_for_parsing)
    return plan.country_code, re.compile("|".join(filter(None, prefixes)))


def _parse(digits: str, region: str | None = None) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None


def _is_possible(number: PhoneNumber) -> bool:
    return phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE


def _breaks(written: str) -> set[int]:
    """How many digits follow each break."""
    return set(accumulate(map(len, reversed(re.findall(r"\d+", written)))))
