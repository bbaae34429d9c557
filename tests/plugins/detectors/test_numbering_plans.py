import random
from contextlib import suppress

import phonenumbers

from wildflare_plugins.detectors._patterns.numbering_plans import is_in_use, national_number


def test_a_number_is_in_use_exactly_when_libphonenumber_says_so():
    chance, verdicts = random.Random(0), []
    examples = [phonenumbers.example_number(region) for region in sorted(phonenumbers.SUPPORTED_REGIONS)]
    for example in filter(None, [*examples, phonenumbers.example_number_for_non_geo_entity(800)]):
        digits = phonenumbers.national_significant_number(example)
        for kept in range(len(digits) + 1):
            rest = chance.choices("0123456789", k=len(digits) - kept + chance.choice([0, 0, 1]))
            number = phonenumbers.parse(f"+{example.country_code}{digits[:kept]}{''.join(rest)}")
            verdicts.append(phonenumbers.is_valid_number(number))
            assert is_in_use(number) == verdicts[-1], number
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7


def test_a_national_number_is_read_as_libphonenumber_reads_it():
    chance = random.Random(0)
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        example = phonenumbers.example_number(region)
        written = [
            phonenumbers.national_significant_number(example),
            *map(str, chance.sample(range(10**8, 10**10), 5)),
        ]
        for digits in (prefix + rest for rest in written for prefix in ("", "0", str(example.country_code))):
            with suppress(phonenumbers.NumberParseException):
                assert national_number(digits, region) == phonenumbers.parse(digits, region), digits
