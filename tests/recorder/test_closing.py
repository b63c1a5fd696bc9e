def test_a_profile_that_is_closing_is_not_called_damaged(fresh):
    program = """
    import tb_itt
    from tb_itt._backends.collector import CollectorBackend
    from tb_itt_plugin import importers
    def while_closing(backend):
        recording = importers.read(importers.recognise(backend.capture), lambda _: None)
        seen.extend([recording.growing, "damaged-files" in {own.code for own in recording.notices}])
    CollectorBackend._name_sampled_code, seen = while_closing, []
    with tb_itt.profile("run"):
        pass
    report(seen)
    """
    assert fresh(program).reported == [True, False]
