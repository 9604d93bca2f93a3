#version 450
// Three spheres on a chequered floor. Fog, shadows and the number of steps are pipeline state.

layout(constant_id = 0) const bool FOG = true;
layout(constant_id = 1) const int STEPS = 64;
layout(constant_id = 2) const bool SHADOWS = true;

layout(binding = 0) readonly buffer Light { vec4 direction; } light;
layout(binding = 1) readonly buffer Fog { vec3 colour; float density; } fog;

layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 pixel;

struct Hit {
    float distance;
    int object;
};

Hit nearest(vec3 point) {
    Hit hit = Hit(point.y + 1.0, 0);
    for (int i = 1; i <= 3; i++) {
        vec3 centre = vec3(2.1 * float(i) - 3.7, 0.0, 3.0 * float(i) - 1.5);
        float distance = length(point - centre) - 1.0;
        if (distance < hit.distance) {
            hit.distance = distance;
            hit.object = i;
        }
    }
    return hit;
}

Hit march(vec3 origin, vec3 ray) {
    float travelled = 0.02;
    for (int i = 0; i < STEPS; i++) {
        Hit hit = nearest(origin + travelled * ray);
        if (hit.distance < 0.002 * travelled) return Hit(travelled, hit.object);
        travelled += hit.distance;
        if (travelled > 60.0) break;
    }
    return Hit(60.0, -1);
}

vec3 normalAt(vec3 point) {
    vec2 e = vec2(0.001, 0.0);
    vec3 slope;
    slope.x = nearest(point + e.xyy).distance;
    slope.y = nearest(point + e.yxy).distance;
    slope.z = nearest(point + e.yyx).distance;
    return normalize(slope - nearest(point).distance);
}

vec3 paint(int object, vec3 point) {
    switch (object) {
        case 1: return vec3(0.9, 0.25, 0.15);
        case 2: return vec3(0.95, 0.7, 0.1);
        case 3: return vec3(0.1, 0.45, 0.85);
    }
    return vec3(0.3 + 0.4 * mod(floor(point.x) + floor(point.z), 2.0));
}

void main() {
    vec3 eye = vec3(0.0, 1.2, -4.0);
    vec3 ray = normalize(vec3(uv.x - 0.58, 0.3 - uv.y, 1.1));
    vec3 colour = mix(vec3(0.55, 0.7, 0.9), vec3(0.1, 0.3, 0.8), clamp(3.0 * ray.y, 0.0, 1.0));
    Hit hit = march(eye, ray);
    if (hit.object >= 0) {
        vec3 point = eye + hit.distance * ray;
        vec3 normal = normalAt(point);
        vec3 toLight = normalize(light.direction.xyz);
        float lit = max(dot(normal, toLight), 0.0);
        if (SHADOWS && march(point + 0.03 * normal, toLight).object > 0) lit = 0.0;
        colour = paint(hit.object, point) * (0.2 + 0.8 * lit);
    }
    if (FOG) colour = mix(fog.colour, colour, exp(-fog.density * hit.distance));
    pixel = vec4(sqrt(colour), 1.0);
}
