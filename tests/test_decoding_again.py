import shutil

import pytest

import decode_again


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="needs rtl_433")
def test_rtl_433_decodes_a_real_packet_from_what_extract_writes(recordings, tmp_path):
    capture = recordings / "field" / "devices" / "upm-01_1.sigmf-meta"
    wanted, found, _ = decode_again.check(capture, tmp_path)
    assert wanted
    assert wanted <= found
