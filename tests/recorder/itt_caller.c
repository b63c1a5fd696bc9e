/* Makes the ITT calls that Python has no binding for, through the loader in torch's library. */
#include <ittnotify.h>

void call_itt(void) {
    __itt_domain *domain = __itt_domain_create("game");
    __itt_counter enemies = __itt_counter_create("enemies", "game");
    __itt_counter heat = __itt_counter_create_typed("heat", "game", __itt_metadata_double);
    double degrees = 36.5;

    __itt_frame_begin_v3(domain, NULL);
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("physics"));
    __itt_marker(domain, __itt_null, __itt_string_handle_create("collision"), __itt_scope_track);
    __itt_counter_inc_delta(enemies, 5);
    __itt_counter_dec(enemies);
    __itt_counter_set_value(heat, &degrees);
    __itt_metadata_str_add(domain, __itt_null, __itt_string_handle_create("level"), "one", 3);
    __itt_task_end(domain);
    __itt_frame_end_v3(domain, NULL);
}
