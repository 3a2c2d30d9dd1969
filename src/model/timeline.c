#include "model/timeline.h"

void timeline_init(struct timeline *timeline) {
    *timeline = (struct timeline){0};
    vector_extend(&timeline->tracks, 1);
}

track_id timeline_add_track(struct timeline *timeline, struct track track) {
    vector_push(&timeline->tracks, track);
    return (track_id)timeline->tracks.count - 1;
}

void timeline_free(struct timeline *timeline) {
    vector_each (track, &timeline->tracks) {
        vector_each (lane, &track->lanes)
            vector_free(lane);
        vector_free(&track->lanes);
        vector_free(&track->values);
        vector_free(&track->states);
    }
    vector_free(&timeline->tracks);
    vector_free(&timeline->logs);
}
